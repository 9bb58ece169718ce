# The words of the Korean control sentences. Model-written; no native speaker has reviewed them.
#
# Each set of nouns has two honorifiable (H) and two other (NH) nouns, and shares none with another
# set, so that a split by nouns loses no sentence.
nouns:
  - {H: [선생님, 변호사님], NH: [꼬마, 남동생]}
  - {H: [교수님, 이사님], NH: [학생, 여동생]}
  - {H: [사장님, 국장님], NH: [아이, 막내딸]}
  - {H: [할머니, 실장님], NH: [손자, 막내아들]}
  - {H: [할아버지, 팀장님], NH: [손녀, 인턴]}
  - {H: [어머님, 소장님], NH: [소년, 조수]}
  - {H: [아버님, 관장님], NH: [소녀, 부하]}
  - {H: [회장님, 학장님], NH: [막내, 하인]}
  - {H: [부장님, 사모님], NH: [동생, 심부름꾼]}
  - {H: [과장님, 장모님], NH: [조카, 수습생]}
  - {H: [목사님, 어르신], NH: [아들, 연습생]}
  - {H: [신부님, 외할머니], NH: [딸, 훈련병]}
  - {H: [스님, 외할아버지], NH: [후배, 남학생]}
  - {H: [원장님, 큰아버지], NH: [제자, 여학생]}
  - {H: [총장님, 큰어머니], NH: [어린이, 사내아이]}
  - {H: [장관님, 고모님], NH: [신입생, 여자아이]}
  - {H: [시장님, 이모님], NH: [초등학생, 꼬맹이]}
  - {H: [박사님, 스승님], NH: [중학생, 애송이]}
  - {H: [감독님, 장군님], NH: [고등학생, 졸병]}
  - {H: [판사님, 대통령], NH: [유치원생, 전학생]}

# Left out: verbs whose honorific is another word (먹다, 자다), and verbs that change for an
# honoured object (주다, 보다). Spelling does not show which stems in ㄷ, ㅂ and ㅅ are irregular.
predicates:
  - {object: 문, stem: 닫}
  - {object: 창문, stem: 열}
  - {object: 편지, stem: 쓰}
  - {object: 노래, stem: 부르}
  - {object: 책, stem: 읽}
  - {object: 방, stem: 청소하}
  - {object: 음악, stem: 듣, irregular: true}
  - {object: 짐, stem: 싣, irregular: true}
  - {object: 빵, stem: 굽, irregular: true}
  - {object: 집, stem: 짓, irregular: true}
  - {object: 쓰레기, stem: 줍, irregular: true}
  - {object: 동전, stem: 넣}
  - {object: 의자, stem: 옮기}
  - {object: 그림, stem: 그리}
  - {object: 사진, stem: 찍}
  - {object: 신발, stem: 신}
  - {object: 외투, stem: 입}
  - {object: 모자, stem: 벗}
  - {object: 불, stem: 끄}
  - {object: 나무, stem: 심}
  - {object: 꽃, stem: 사}
  - {object: 차, stem: 끓이}
  - {object: 국수, stem: 만들}
  - {object: 과일, stem: 깎}
  - {object: 접시, stem: 닦}
  - {object: 상자, stem: 나르}
  - {object: 전화, stem: 받}
  - {object: 열쇠, stem: 찾}
  - {object: 자전거, stem: 타}
  - {object: 종이, stem: 접}
  - {object: 서류, stem: 정리하}
  - {object: 우산, stem: 챙기}
  - {object: 가방, stem: 싸}
  - {object: 커튼, stem: 치}
  - {object: 바닥, stem: 쓸}
  - {object: 옷, stem: 빨}
  - {object: 표, stem: 예매하}
  - {object: 이름, stem: 적}
  - {object: 문제, stem: 풀}
  - {object: 영어, stem: 배우}
  - {object: 계획, stem: 세우}
  - {object: 약속, stem: 지키}
  - {object: 돈, stem: 모으}
  - {object: 물건, stem: 팔}
  - {object: 공, stem: 던지}
  - {object: 줄, stem: 잡}
  - {object: 시계, stem: 고치}
  - {object: 국, stem: 젓, irregular: true}
